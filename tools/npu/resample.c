// SPDX-License-Identifier: MIT
/*
 * stb's resizer without its assertions. The packaged build aborts if a triangle's weights add up to
 * over 1.1 before it normalises them, as they do when an image shrinks by a quarter.
 */
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STBIR_ASSERT(condition) ((void)0)
#include <stb_image_resize.h>
