"""From a change to the frozen plans of its waves."""
