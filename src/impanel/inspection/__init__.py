"""Why a model gives a row its answer, and whether new rows still resemble the training table."""
