"""Where each stored kind is defined, so that opening a file imports only what it holds.

A file names kinds, and never a module to import.
"""

from importlib import import_module

from .._storable import CLASSES

_KINDS_BY_MODULE = {
    "auto.bagged_greedy": "steady_greedy",
    "auto.classifier": "auto_classifier",
    "decisions.decision": "decision",
    "decisions.held_out": "held_out",
    "ensembles.boosting.adacost": "adacost_classifier",
    "ensembles.boosting.damped": "damped_adaboost_classifier",
    "ensembles.boosting.vote": "boosting_round boosting_vote",
    "ensembles.column_subsets": "encoded_view own_view",
    "ensembles.granular.classifier": "granule granular_classifier",
    "ensembles.granular.networks": "bagged_networks",
    "ensembles.minmax.classifier": "minmax_classifier",
    "ensembles.minmax.modules": "separate_modules",
    "ensembles.minmax.network": "minmax_network",
    "ensembles.selective": "selective_classifier",
    "features.blocks": "hyperplane module_grid",
    "features.selector": "block_feature_selector",
    "inspection.background": "background",
    "inspection.profile": "column_counts profile",
    "inspection.trace": "trace",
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
    "preprocessing.imputer": "newton_imputer",
    "preprocessing.interpolation": "interpolation newton_curve",
    "preprocessing.outliers": "fences outlier_masker",
    "record": "fit_record",
    "scorecard.card": "card card_groups card_ranges",
    "scorecard.classifier": "scorecard_classifier",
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
    "sentence_encoder": "sentence_encoder",
    "encoding.encoder": "encoder",
    "tables.notation.record": "notation",
    "encoding.scaling": "affine_scaler rank_scaler",
    "tables.schema": "schema",
    "encoding.steps.categories": "category_code indicators",
    "encoding.steps.crosses": "cross",
    "encoding.steps.dates": "date_parts",
    "encoding.steps.embedding": "embedding",
    "encoding.steps.formulas": "formulas group_gaps",
    "encoding.steps.numbers": "numbers missing_flags",
    "encoding.steps.text": "ngrams text_scores",
}
MODULES = {kind: module for module, kinds in _KINDS_BY_MODULE.items() for kind in kinds.split()}


def class_of(kind: str) -> type | None:
    if kind not in CLASSES and kind in MODULES:
        import_module(f"impanel.{MODULES[kind]}")
    return CLASSES.get(kind)
