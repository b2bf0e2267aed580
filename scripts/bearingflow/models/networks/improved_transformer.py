"""The IBKA paper's Transformer: no mask, a wide feed-forward, two layer norms, an input residual, pooling."""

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
        key_width: int = 16,
        hidden: int = 128,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.tokens = TokenEmbedding(shape, width)
        self.attention = SelfAttention(width, heads, key_width)
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))
        self.output_norm = nn.LayerNorm(width)
        self.classify = nn.Sequential(nn.Dropout(dropout), nn.Linear(width, classes))

    def forward(self, features: Tensor) -> Tensor:
        tokens = self.tokens(features)
        attended = self.attention_norm(tokens + self.attention(tokens))
        encoded = self.output_norm(tokens + self.feed_forward(attended))
        return self.classify(encoded.mean(dim=1))
