"""Why a model gives a row its answer: Shapley values against made-up reference rows."""
