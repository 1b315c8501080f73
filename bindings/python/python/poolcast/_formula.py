"""A formula that is compiled once."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import _native
from ._values import each, formula_source, spell, spell_constant

if TYPE_CHECKING:
    from typing_extensions import Self

    from . import _options as keywords


class Formula(_native.Formula):
    """A compiled formula with its pool, to evaluate many times or to give to an `Autoscaler`.

    `settings` are the keys of pool TOML, such as `slots`, `interval`, `quota` and `idle_timeout`.
    """

    __slots__ = ()

    def __new__(
        cls,
        formula: keywords.Source,
        *,
        pool: keywords.Files | None = None,
        pool_id: str | None = None,
        set: Mapping[str, object] | None = None,
        var_file: keywords.Files | None = None,
        custom_metric: keywords.Names | None = None,
        **settings: object,
    ) -> Self:
        options = {
            "pool": each(pool),
            "pool_id": pool_id,
            "set": [(name, spell_constant(value)) for name, value in (set or {}).items() if value is not None],
            "var_file": each(var_file),
            "custom_metric": each(custom_metric),
            "settings": [(key, spell(value)) for key, value in settings.items() if value is not None],
        }
        return super().__new__(cls, formula_source(formula), options)

    def __repr__(self) -> str:
        return f"Formula({self.text!r})"
