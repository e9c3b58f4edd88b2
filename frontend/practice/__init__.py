"""Three small sites to practise on. Nothing on them is real."""
