"""The results. A figure has a value or says why it has none; it is never NaN."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Figure:
    value: float | None = None
    # 95% confidence.
    interval: tuple[float, float] | None = None
    undefined_because: str = ""
    standard_error: float | None = None

    @property
    def why_undefined(self) -> str:
        """The words that stand in for a missing value."""
        reason = self.undefined_because
        return f"undefined, because {reason[:1].lower()}{reason[1:]}" if reason else ""


@dataclass(frozen=True)
class Agreement:
    items: int
    votes: int
    # A share from 0 to 1.
    percent_agreement: Figure
    fleiss_kappa: Figure
    gwet_ac1: Figure
    krippendorff_alpha: Figure
    krippendorff_alpha_ordinal: Figure
    notes: list[str] = field(default_factory=list)
    # Those of `notes` that say why the figures deserve less trust than they seem to.
    warnings: list[str] = field(default_factory=list)
    # The items with two or more votes.
    compared: int = 0
    kappa_by_label: dict[str, Figure] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        figures = {name: f for name, f in vars(self).items() if isinstance(f, Figure)}
        result: dict[str, Any] = {"items": self.items, "votes": self.votes}
        for name, figure in figures.items():
            result[name] = figure.value
            result[f"{name}_ci"] = list(figure.interval) if figure.interval else None
            result[f"{name}_se"] = figure.standard_error
        result["kappa_by_label"] = {label: f.value for label, f in self.kappa_by_label.items()}
        result["undefined"] = {
            name: figure.undefined_because
            for name, figure in figures.items()
            if figure.value is None
        }
        result["notes"] = list(self.notes)
        return result
