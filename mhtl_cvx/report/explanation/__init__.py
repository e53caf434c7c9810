"""An explanation as text, as CSV and as an HTML page."""
