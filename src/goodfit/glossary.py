"""What the numbers mean that are not a `Metric`. y is observed, f predicted and e = y - f."""

SEVERITIES = {
    "note": "how to read a number",
    "warning": "the model or a number is doubtful",
    "error": "there is no fit",
}

GLOSSARY = {
    "r2_interval": "An interval for the R² of the population that the rows were drawn from. It "
    "assumes independent rows or clusters, but neither normal nor equal errors.",
    "r2_with_intercept": "The centered R² that a linear model would reach with an intercept added.",
    "r2_predicted": "1 - press/tss: the R² of predicting each row from all the others.",
    "r2_within": "R² of the deviations from each group's mean. Knowing only the groups' means "
    "scores 0.",
    "r2_between": "R² of the groups' mean predictions against their mean observations.",
    "between_share": "The share of tss that lies between the groups' means. The pooled R² is "
    "between_share·r2_between + (1 - between_share)·r2_within.",
    "r2_original": "R² after the response's transform is undone, so that models of y and of log(y) "
    "meet on one scale.",
    "rmse_original": "rmse after the response's transform is undone, in the units of the measured "
    "column.",
    "cv_rmse": "rmse of held-out predictions, pooled over all the rows.",
    "delta": "How far a model is behind the best, by the criterion; for predictions, in R².",
    "weight": "exp(-delta/2), scaled to add up to 1: a model's share of the evidence among those "
    "compared. All of them may be wrong.",
    "weights": "Precisions of the rows, proportional to 1/variance. A weight of zero removes its "
    "row.",
    "converged": "Whether a least-squares minimum was found. If not, parameters and metrics are "
    "undefined.",
    "params": "The estimates that minimise rss. An aliased coefficient is undefined.",
    "std_error": "The standard deviation that an estimate would have over repeated experiments. It "
    "assumes the model, and equal weighted scatter unless the errors are robust.",
    "intervals": "Confidence intervals: from t for linear models, and by profile likelihood for "
    "curves, open-ended where the data set no limit.",
    "derived": "Quantities worked out from a built-in curve's parameters, such as a half-life.",
    "t": "An estimate divided by its standard error.",
    "p_value": "How often chance alone would give a statistic this extreme, if the effect or fault "
    "were absent. It does not measure size.",
    "f_test": "Whether a model fits better than a smaller one nested in it: the mean, or zero "
    "without a constant. For curves it is approximate.",
    "has_constant": "Whether a constant lies in a linear model's span. An intercept does it, and "
    "so does a full set of dummies.",
    "correlation": "How the estimates would vary together. Near ±1, the data determine a "
    "combination of two parameters but neither alone.",
    "press": "Σw(e/(1 - leverage))²: the squared error of predicting each row from all the others.",
    "leverage": "How strongly a row pulls the fit to itself, from 0 to 1. The leverages add up to "
    "the rank.",
    "studentized": "A residual divided by its standard deviation, estimated without its row.",
    "cooks_distance": "How far the whole fit would move without this row.",
    "partial_r2": "The share of the error without a term that adding the term removes.",
    "vif": "The factor by which correlation with the other terms inflates the variance of a term's "
    "coefficients.",
    "shares": "Shapley (LMG) shares: each term's gain in R², averaged over the orders of entry. "
    "They add up to R², and say nothing of causes.",
}

# Other names of the same things.
ALIASES = {
    "r²": "r2",
    "r^2": "r2",
    "r_squared": "r2",
    "adjusted_r2": "r2_adjusted",
    "std_errors": "std_error",
    "se": "std_error",
    "t_values": "t",
    "p": "p_value",
    "p_values": "p_value",
    "share": "shares",
}
