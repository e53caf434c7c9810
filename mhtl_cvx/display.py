"""The hook by which a notebook shows a result."""


class ShownAsTable:
    """A result that `report/notebook.py` has a table for."""

    def _repr_html_(self) -> str:
        from mhtl_cvx.report.notebook import as_html  # Only a notebook needs the reports.

        return as_html(self)
