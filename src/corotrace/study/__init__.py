"""From a cohort to cross-validated figures: labels, audit, folds, designs."""
