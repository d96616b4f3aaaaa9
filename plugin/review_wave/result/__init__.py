"""From evidence to findings, a verdict and a result that can be checked again."""
