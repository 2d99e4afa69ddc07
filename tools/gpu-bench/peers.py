# SPDX-License-Identifier: MIT
"""The same networks in PyTorch, through torch.compile and replayed as CUDA graphs."""

import importlib
from collections.abc import Callable
from typing import Any

from llama import Llama

# They come with the machine that has the card, so no checker here can see them.
torch: Any = importlib.import_module("torch")

Step = Callable[[], Any]
TOKENS = 128


def replay(function: Callable[..., Any], *inputs: Any) -> Step:
    compiled = torch.compile(function)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        for _ in range(3):
            compiled(*inputs)
        with torch.cuda.graph(graph):
            output = compiled(*inputs)

    # The graph does not keep its tensors alive.
    def step(kept: Any = (function, inputs)) -> Any:
        graph.replay()
        return output

    return step


def convolutional(architecture: str, precision: str, batch: int) -> Step:
    """With batch norm folded, and channels last."""
    torchvision: Any = importlib.import_module("torchvision")
    optimization: Any = importlib.import_module("torch.fx.experimental.optimization")
    torch.backends.cudnn.benchmark = True
    layout = {"dtype": getattr(torch, precision), "memory_format": torch.channels_last}
    model = optimization.fuse(getattr(torchvision.models, architecture)().eval())
    images = torch.rand(batch, 3, 224, 224, device="cuda")
    return replay(model.cuda().to(**layout), images.to(**layout))


def encoder(architecture: str, batch: int) -> tuple[Any, tuple[Any, ...]]:
    """A float32 model of Transformers with random weights and one output, and its inputs."""
    library: Any = importlib.import_module("transformers")
    torch.manual_seed(0)
    inputs: tuple[Any, ...]
    if architecture == "minilm":
        config = library.BertConfig(
            hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
        )
        model = library.BertModel(config, add_pooling_layer=False)
        inputs = (torch.randint(30000, (batch, TOKENS)), torch.ones(batch, TOKENS).long())
    elif architecture == "vit":
        config = library.Dinov2Config(hidden_size=384, num_attention_heads=6, patch_size=14)
        model = library.Dinov2Model(config)
        inputs = (torch.rand(batch, 3, 224, 224),)
    else:
        model = library.WhisperModel(library.WhisperConfig()).encoder
        inputs = (torch.rand(batch, 80, 3000),)
    members = {"forward": lambda self, *given: self.model(*given).last_hidden_state}
    wrapper = type("Encoder", (torch.nn.Module,), members)()
    wrapper.model = model
    return wrapper.eval(), inputs


def in_half_precision(model: Any, inputs: tuple[Any, ...]) -> Step:
    halves = (x.cuda().half() if x.is_floating_point() else x.cuda() for x in inputs)
    return replay(model.cuda().half(), *halves)


def decoder(llama: Llama, capacity: int) -> Step:
    """A float16 step with a static cache and merged projections. It ends with the token's id."""
    functional, depth, width = torch.nn.functional, llama.depth, llama.width

    def tensor(*shape: int) -> Any:
        return torch.randn(shape, device="cuda", dtype=torch.float16) / shape[-1] ** 0.5

    def rotate(x: Any, angles: Any) -> Any:
        a, b = x.chunk(2, -1)
        return torch.cat(
            [a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1
        )

    counts = [llama.heads, llama.key_heads, llama.key_heads]
    shapes = [(width,), (sum(counts) * depth, width), (width, width)]
    shapes += [(width,), (2 * llama.inner, width), (width, llama.inner)]
    shapes += 2 * [(1, llama.key_heads, capacity, depth)]
    layers = [[tensor(*shape) for shape in shapes] for _ in range(llama.layers)]
    words, last_scales = tensor(llama.vocabulary, width), tensor(width)
    all_angles = tensor(capacity, depth // 2)

    def step(token: Any, position: Any) -> Any:
        x, angles = words[token], all_angles[position]
        mask = (torch.arange(capacity, device="cuda") <= position).view(1, 1, 1, -1)
        for scales, inward, outward, more_scales, up, down, keys, values in layers:
            heads = functional.linear(functional.rms_norm(x, (width,), scales), inward)
            query, key, value = heads.view(1, -1, 1, depth).split(counts, 1)
            keys[:, :, position] = rotate(key, angles)
            values[:, :, position] = value
            y = functional.scaled_dot_product_attention(
                rotate(query, angles), keys, values, mask, enable_gqa=True
            )
            x = x + functional.linear(y.reshape(1, width), outward)
            gate, y = functional.linear(functional.rms_norm(x, (width,), more_scales), up).chunk(
                2, -1
            )
            x = x + functional.linear(functional.silu(gate) * y, down)
        return functional.linear(functional.rms_norm(x, (width,), last_scales), words).argmax()

    graph = replay(step, *(torch.tensor([n], device="cuda") for n in (1, capacity * 3 // 4)))
    return lambda: graph().item()
