"""Self-attention for both encoders, without the masks and caches that enlarge an ONNX export."""

from collections.abc import Callable

from torch import Tensor, nn


def compute_self_attention(
    attention: nn.Module,
    states: Tensor,
    encode_positions: Callable[[Tensor], Tensor] = lambda heads: heads,
) -> Tensor:
    """Return attention over `states` (n_steps, width), before the output projection.

    `encode_positions` is applied to the queries and keys.
    """
    width = attention.q_proj.out_features
    query, key, value = (
        project(states).reshape(-1, width // attention.head_dim, attention.head_dim).transpose(0, 1)
        for project in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    attended = (
        encode_positions(query) * attention.scaling @ encode_positions(key).transpose(1, 2)
    ).softmax(-1) @ value
    return attended.transpose(0, 1).reshape(-1, width)
