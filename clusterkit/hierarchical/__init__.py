"""Methods that merge or split clusters step by step."""
