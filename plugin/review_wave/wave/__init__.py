"""From a frozen plan to the evidence of its wave."""
