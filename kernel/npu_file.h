/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NPU_FILE_H
#define NPU_FILE_H

struct drm_device;
struct drm_file;
struct drm_printer;

int npu_file_open(struct drm_device *drm, struct drm_file *file);
void npu_file_close(struct drm_device *drm, struct drm_file *file);
void npu_file_show_fdinfo(struct drm_printer *printer, struct drm_file *file);

int npu_ioctl_context_create(struct drm_device *drm, void *data, struct drm_file *file);
int npu_ioctl_context_destroy(struct drm_device *drm, void *data, struct drm_file *file);

#endif
