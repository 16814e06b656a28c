"""Where each stored kind is defined, so that opening a file imports only what it holds.

A file names kinds, and never a module to import.
"""

from importlib import import_module

from .._runtime.storable import CLASSES

_KINDS_BY_MODULE = {
    "classifiers.auto.classifier": "auto_classifier",
    "classifiers.boosting.adacost": "adacost_classifier",
    "classifiers.boosting.damped": "damped_adaboost_classifier",
    "classifiers.boosting.loop": "boosting_round boosting_vote",
    "classifiers.column_subsets": "encoded_view own_view",
    "classifiers.granular.classifier": "granular_classifier",
    "classifiers.granular.granules": "bagged_networks granule",
    "classifiers.minmax.classifier": "minmax_classifier",
    "classifiers.minmax.modules": "separate_modules",
    "classifiers.minmax.network": "minmax_network",
    "classifiers.scorecard": "scorecard_classifier",
    "classifiers.selective": "selective_classifier",
    "encoding.categories": "category_code indicators cross",
    "encoding.dates": "date_parts",
    "encoding.encoder": "encoder",
    "encoding.formulas": "formulas group_gaps",
    "encoding.numbers": "affine_scaler rank_scaler numbers missing_flags",
    "encoding.text": "ngrams text_scores embedding",
    "explanation.background": "background",
    "features.blocks": "hyperplane module_grid",
    "features.selector": "block_feature_selector",
    "heldout.decisions": "decision",
    "heldout.rows": "held_out",
    "members.base": "constant softmax average partial estimator filler chain",
    "members.calibration": "calibration calibrated",
    "members.fading": "fading",
    "members.kernel": "kernel_machine one_against_one fourier_model",
    "members.linear": "linear gaussian_bayes bernoulli_bayes",
    "members.neighbors": "neighbors",
    "members.network": "network",
    "members.ordered": "ladder",
    "members.panel": "voter panel",
    "members.trees": "trees",
    "model.record": "fit_record",
    "monitoring.profile": "column_counts profile",
    "monitoring.trace": "trace",
    "preprocessing.imputer": "newton_curve interpolation newton_imputer",
    "preprocessing.outliers": "fences outlier_masker",
    "related.periods": "period",
    "related.recipe": "link join related_table outcome recipe",
    "scorecard.card": "card_ranges card_groups card",
    "selection.base": "selection_path given_weights",
    "selection.local": (
        "knora_e knora_u knop ola lca mla a_priori a_posteriori rank mcb des_p des_mi des_knn "
        "des_clustering"
    ),
    "selection.meta": "meta_des",
    "selection.potential": "rrc des_kl exponential logarithmic minimum_difference",
    "selection.pruning": (
        "top_k kappa_pruning complementariness margin_distance orientation quadratic_pruning"
    ),
    "selection.region": "row_space profile_space track_record",
    "selection.static": "all single_best greedy steady_greedy confusion_entropy genetic",
    "selection.wrappers": "frienemy with_options semi_dynamic",
    "table.clock": "horizon clock",
    "table.column": "column",
    "table.keys": "key",
    "table.notation.base": "notation",
    "table.schema": "schema",
    "table.sentence_encoder": "sentence_encoder",
    "table.splits": "dependence",
}
MODULES = {kind: module for module, kinds in _KINDS_BY_MODULE.items() for kind in kinds.split()}


def class_of(kind: str) -> type | None:
    if kind not in CLASSES and kind in MODULES:
        import_module(f"impanel.{MODULES[kind]}")
    return CLASSES.get(kind)
