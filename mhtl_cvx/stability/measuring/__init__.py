"""From solves to proven intervals around the changes of the metric and of the losses."""
