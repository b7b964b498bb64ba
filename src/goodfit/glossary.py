"""What each number in a result means. y is observed, f predicted, e = y - f and w the weight."""

SEVERITIES = {
    "note": "how to read a number",
    "warning": "the model or a number is doubtful",
    "error": "there is no fit",
}

GLOSSARY = {
    "r2": "1 - rss/tss, for every kind of model, with or without an intercept. It compares the "
    "squared error with that of predicting the mean of y: 1 is perfect, 0 is an error just as "
    "large, and below 0 is worse. It is a share of variance only if the cross term and the bias "
    "are zero. It cannot show that a model is right, or choose between models.",
    "r2_interval": "An interval for the R² of the population that the rows were drawn from. It "
    "assumes independent rows or clusters, but neither normal nor equal errors.",
    "r2_adjusted": "1 - fvu·(n - 1)/(n - p), for p parameters with the intercept. It charges too "
    "little for parameters to choose between models: use aicc.",
    "r2_uncentered": "1 - rss/Σwy², which compares with predicting zero. R and statsmodels print "
    "it as R² when there is no intercept. It must not be compared with a centered R².",
    "r2_baseline": "1 - rss/Σw(y - b)², for a baseline b: the training mean, or another model's "
    "predictions. It is positive when the predictions beat the baseline.",
    "r2_with_intercept": "The centered R² that a linear model would reach with an intercept added.",
    "r2_predicted": "1 - press/tss: the R² of predicting each row from all the others.",
    "r2_within": "R² of the deviations from each group's mean. Knowing only the groups' means "
    "scores 0.",
    "r2_between": "R² of the groups' mean predictions against their mean observations.",
    "between_share": "The share of tss that lies between the groups' means. The pooled R² is "
    "between_share·r2_between + (1 - between_share)·r2_within.",
    "r2_original": "R² after the response's transform is undone, so that models of y and of log(y) "
    "meet on one scale.",
    "fvu": "rss/tss, the fraction of variance unexplained. It may exceed 1, and equals "
    "var(e)/var(y) only if the residuals average zero.",
    "tss": "The total sum of squares, Σw(y - ȳ)², about the weighted mean ȳ. It equals ess + rss + "
    "cross_term.",
    "rss": "The residual sum of squares, Σw(y - f)², for predictions f. Least squares minimises "
    "it.",
    "ess": "Σw(f - ȳ)²: how far the predictions f lie from the mean of y.",
    "cross_term": "tss - ess - rss, which is 2Σwe(f - ȳ) for residuals e. It vanishes at a "
    "least-squares optimum whose predictions can be freely shifted and rescaled. It is measured, "
    "never assumed.",
    "cross_share": "The cross term as a share of tss.",
    "decomposes": "Whether the cross term and the bias are zero, to 1e-6 of tss and of y's "
    "standard deviation. Only then is R² a share of variance.",
    "residual_sum": "Σwe, for residuals e. It is zero for a least-squares fit to which a constant "
    "can be freely added.",
    "residual_dot_fit": "Σwef, for residuals e and predictions f. It is zero for a least-squares "
    "fit that can be freely rescaled.",
    "pearson_r": "The weighted correlation of observed and predicted, with its sign. An offset or "
    "a change of scale does not alter it.",
    "pearson_r2": "The squared correlation, which spreadsheets call R². r2 = pearson_r2 - "
    "scale_loss - bias_loss, so it can be 1 where r2 is negative.",
    "scale_loss": "(pearson_r - sd(f)/sd(y))²: what R² loses because the predictions f vary too "
    "much, too little or the wrong way.",
    "bias_loss": "(bias/sd(y))²: what R² loses to an offset.",
    "ess_ratio": "ess/tss. It equals R² when the cross term is zero; otherwise it may exceed 1, "
    "and rewards wild predictions.",
    "ess_ratio_uncentered": "Σwf²/Σwy², for predictions f: ess_ratio taken about zero.",
    "explained_variance": "1 - var(e)/var(y), for residuals e, as in scikit-learn. Unlike R² it "
    "forgives a constant offset.",
    "rmse": "√(rss/Σw): the root mean squared error, in the units of y.",
    "rmse_original": "rmse after the response's transform is undone, in the units of the measured "
    "column.",
    "cv_rmse": "rmse of held-out predictions, pooled over all the rows.",
    "mae": "Σw|y - f|/Σw: the mean absolute error. Outliers move it less than they move rmse.",
    "max_error": "The largest |y - f| of any row.",
    "bias": "The weighted mean of predicted minus observed. It is positive when the predictions "
    "run high.",
    "n": "The number of rows used: those that are complete and have a positive weight.",
    "rank": "p, the number of parameters that can be told apart, the intercept included.",
    "k": "rank + 1: the estimated quantities that a criterion charges for, the variance included.",
    "df_resid": "n - rank: the degrees of freedom left for estimating the scatter.",
    "sigma": "√(rss/df_resid): the standard deviation of a row about the fit, at a weight of 1.",
    "loglik": "The greatest log-likelihood under normal errors, as in R. Other libraries leave out "
    "other constants.",
    "aic": "-2·loglik + 2k. Lower is better. Only differences matter, between models of the same "
    "rows and response.",
    "aicc": "aic + 2k(k + 1)/(n - k - 1): AIC corrected for small samples, and the default for "
    "ranking. Lower is better; a difference under 2 decides nothing. It needs n > k + 1.",
    "bic": "-2·loglik + k·ln(n). Lower is better. From 8 rows up it charges more for a parameter "
    "than AIC does.",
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
