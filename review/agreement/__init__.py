"""How well raters agree. Plain values in, plain values out; docs/agreement.md has the method."""

from review.agreement.figures import Agreement, Figure
from review.agreement.measuring import measure

__all__ = ["Agreement", "Figure", "measure"]
