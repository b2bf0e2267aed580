"""The ISABO paper's Transformer: causal attention, plain attention, and the last token's 20 features."""

from torch import Tensor, nn

from bearingflow.models.layers import SelfAttention, TokenEmbedding


class Network(nn.Module):
    def __init__(
        self,
        shape: tuple[int, int],
        classes: int,
        *,
        width: int = 16,
        heads: int = 4,
        key_width: int = 64,
        compressed: int = 20,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.tokens = TokenEmbedding(shape, width)
        self.causal = SelfAttention(width, heads, key_width, causal=True)
        self.plain = SelfAttention(width, heads, key_width)
        self.classify = nn.Sequential(nn.Linear(width, compressed), nn.Dropout(dropout), nn.Linear(compressed, classes))

    def forward(self, features: Tensor) -> Tensor:
        tokens = self.tokens(features)
        tokens = tokens + self.causal(tokens)
        return self.classify((tokens[:, -1:] + self.plain(tokens, last_only=True)).squeeze(1))
