"""Layers that the Transformers share."""

import numpy as np
import torch
from torch import Tensor, nn

MAX_UNFUSED_TOKENS = 32  # up to this token count, the set-up for each head and window dominates fused CPU attention


class TokenEmbedding(nn.Module):
    """Embeds (windows, channels, features) as (windows, features, `width`), with a learned position embedding."""

    def __init__(self, shape: tuple[int, int], width: int) -> None:
        super().__init__()
        channels, features = shape
        self.project = nn.Linear(channels, width)
        self.positions = nn.Parameter(torch.randn(features, width) * 0.5)

    def forward(self, features: Tensor) -> Tensor:
        return self.project(features.transpose(1, 2)) + self.positions


class SelfAttention(nn.Module):
    """Multi-head attention whose keys may be wider than its tokens."""

    def __init__(self, width: int, heads: int, key_width: int, *, causal: bool = False) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        self.query, self.key, self.value = (nn.Linear(width, heads * key_width) for _ in range(3))
        self.merge = nn.Linear(heads * key_width, width)

    def forward(self, tokens: Tensor, *, last_only: bool = False) -> Tensor:
        """Attend over `tokens` (windows, tokens, width). With `last_only`, return only the last token's output."""
        query_tokens = tokens[:, -1:] if last_only else tokens
        causal = self.causal and not last_only
        is_short = tokens.is_cpu and tokens.shape[1] <= MAX_UNFUSED_TOKENS
        if is_short and tokens.shape[2] * self.heads <= self.key.out_features:
            return self._attend_at_token_width(query_tokens, tokens, causal)
        query, key, value = (
            projected.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for projected in (self.query(query_tokens), self.key(tokens), self.value(tokens))
        )
        if is_short:
            attended = _attend(query * query.shape[-1] ** -0.5, key, value, causal)
        else:
            attended = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=causal)
        return self.merge(attended.transpose(1, 2).flatten(2))

    def _attend_at_token_width(self, query_tokens: Tensor, tokens: Tensor, causal: bool) -> Tensor:
        """Compute the same attention with each head's matrices premultiplied, so `tokens` are the keys and values.

        The key bias cancels in the softmax, and the value bias is added afterwards.
        """
        query, key, value, merge = (
            weight.unflatten(0, (self.heads, -1))
            for weight in (self.query.weight, self.key.weight, self.value.weight, self.merge.weight.T)
        )
        key = key.mT * key.shape[1] ** -0.5
        bias = key @ self.query.bias.view(self.heads, -1, 1)
        queries = nn.functional.linear(query_tokens, (key @ query).flatten(0, 1), bias.flatten())
        attended = _attend(queries.view(len(tokens), -1, tokens.shape[2]), tokens, tokens, causal)
        return attended.view(queries.shape) @ (value.mT @ merge).flatten(0, 1) + self.merge(self.value.bias)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, causal: bool) -> Tensor:
    """Compute attention, with the queries on the last axis, where softmax is vectorised. A token may have several."""
    scores = keys @ queries.mT
    if causal:
        token_count, query_count = scores.shape[-2:]
        mask = np.tril(np.full((token_count, token_count), -np.inf, np.float32), -1)
        scores = scores + torch.from_numpy(mask.repeat(query_count // token_count, axis=1))
    return scores.softmax(dim=-2).mT @ values
