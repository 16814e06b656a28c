"""Where each stored kind is defined, so that opening a file imports only what it holds.

A file names kinds, and never a module to import.
"""

from importlib import import_module

from .._runtime.storable import CLASSES

_KINDS_BY_MODULE = {
    "classifiers.auto.bagged_greedy": "steady_greedy",
    "classifiers.auto.classifier": "auto_classifier",
    "classifiers.boosting.adacost": "adacost_classifier",
    "classifiers.boosting.damped": "damped_adaboost_classifier",
    "classifiers.boosting.vote": "boosting_round boosting_vote",
    "classifiers.column_subsets": "encoded_view own_view",
    "classifiers.granular.classifier": "granular_classifier",
    "classifiers.granular.networks": "bagged_networks",
    "classifiers.granular.training": "granule",
    "classifiers.minmax.classifier": "minmax_classifier",
    "classifiers.minmax.modules": "separate_modules",
    "classifiers.minmax.network": "minmax_network",
    "classifiers.scorecard": "scorecard_classifier",
    "classifiers.selective": "selective_classifier",
    "encoding.categories": "category_code indicators",
    "encoding.crosses": "cross",
    "encoding.embedding": "embedding",
    "encoding.encoder": "encoder",
    "encoding.formulas": "formulas group_gaps",
    "encoding.numbers": "numbers missing_flags date_parts",
    "encoding.scaling": "affine_scaler rank_scaler",
    "encoding.text": "ngrams text_scores",
    "explanation.background": "background",
    "features.blocks": "hyperplane module_grid",
    "features.selector": "block_feature_selector",
    "heldout.decision": "decision",
    "heldout.stored": "held_out",
    "members.base": "constant softmax average partial estimator",
    "members.bayes": "gaussian_bayes bernoulli_bayes",
    "members.calibration": "calibration calibrated",
    "members.chain": "filler chain",
    "members.fourier": "fourier_model",
    "members.kernel": "kernel_machine one_against_one",
    "members.linear": "linear",
    "members.neighbors": "neighbors",
    "members.network": "network",
    "members.ordered": "ladder",
    "members.panel": "voter panel",
    "members.trees": "trees",
    "model.record": "fit_record",
    "monitoring.profile": "column_counts profile",
    "monitoring.trace": "trace",
    "preprocessing.imputer": "newton_imputer",
    "preprocessing.interpolation": "newton_curve interpolation",
    "preprocessing.outliers": "fences outlier_masker",
    "scorecard.card": "card_ranges card_groups card",
    "selection.base": "selection_path given_weights",
    "selection.entropy": "confusion_entropy",
    "selection.genetic": "genetic",
    "selection.greedy": "greedy",
    "selection.local_accuracy": "des_p des_mi des_knn des_clustering",
    "selection.meta": "meta_des",
    "selection.one_member": "ola lca mla a_priori a_posteriori rank mcb",
    "selection.options": "frienemy with_options",
    "selection.oracles": "knora_e knora_u knop",
    "selection.potential": "rrc des_kl exponential logarithmic minimum_difference",
    "selection.pruning": (
        "top_k kappa_pruning complementariness margin_distance orientation quadratic_pruning"
    ),
    "selection.region": "track_record",
    "selection.semi_dynamic": "semi_dynamic",
    "selection.simple": "all single_best",
    "selection.space": "row_space profile_space",
    "table.column": "column",
    "table.notation.base": "notation",
    "table.schema": "schema",
    "table.sentence_encoder": "sentence_encoder",
}
MODULES = {kind: module for module, kinds in _KINDS_BY_MODULE.items() for kind in kinds.split()}


def class_of(kind: str) -> type | None:
    if kind not in CLASSES and kind in MODULES:
        import_module(f"impanel.{MODULES[kind]}")
    return CLASSES.get(kind)
