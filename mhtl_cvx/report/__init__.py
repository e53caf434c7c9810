"""Text, plots and HTML made from result objects. Import the module you need: plots load matplotlib."""
