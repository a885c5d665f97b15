"""What the attacker does with the columns. That never changes a value, only what is refused."""

from dataclasses import dataclass, replace
from typing import Self

from advtv_cvx.frontends.readers.findings import Finding
from advtv_cvx.frontends.readers.reading import split_names


@dataclass(frozen=True)
class Uses:
    """Columns that the attacker's options name: with a size, as ``fixed``, or as ``free``."""

    sized: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    free: tuple[str, ...] = ()
    measures_others: bool = False  # whether the other columns enter a distance
    can_fix: bool = True
    asked_fixed: tuple[str, ...] = ()  # those of ``fixed`` that no mend added

    def among(self, columns: list[str]) -> Self:
        """With one name an entry."""
        options = (self.sized, self.fixed, self.free, self.asked_fixed)
        sized, fixed, free, asked = (tuple(split_names(option, columns)) for option in options)
        return replace(self, sized=sized, fixed=fixed, free=free, asked_fixed=asked)

    def names(self, column: str) -> bool:
        return column in self.sized + self.fixed + self.free

    def measures(self, column: str) -> bool:
        return column in self.sized or (self.measures_others and column not in self.fixed)

    def dropping(self, column: str, text: str) -> Finding:
        """A column that the user named for the attacker is not ours to drop."""
        is_asked = column in self.sized + self.free + self.asked_fixed
        return Finding(text, {"drop": (column,)}, needs_edit=is_asked)
