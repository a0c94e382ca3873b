"""The classifier catalogue, the shipped territory model, and saved models."""
