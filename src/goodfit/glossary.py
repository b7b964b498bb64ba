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
    "converged": "Whether a best fit was found. If not, parameters and metrics are undefined.",
    "params": "The estimates that maximise the likelihood, which for normal errors minimise rss. "
    "An aliased coefficient is undefined.",
    "std_error": "The standard deviation that an estimate would have over repeated experiments. It "
    "assumes the model, and equal weighted scatter unless the errors are robust.",
    "intervals": "Confidence intervals: from t for linear models, and by profile likelihood for "
    "curves, open-ended where the data set no limit.",
    "derived": "Quantities worked out from a built-in curve's parameters, such as a half-life.",
    "t": "An estimate divided by its standard error.",
    "z": "An estimate divided by its standard error, where the dispersion is known. Tables keep it "
    "in the column t.",
    "family": "How y scatters about the model: gaussian, student-t, poisson, negative-binomial, "
    "binomial or gamma.",
    "student_t": "The family for measurements with outliers: Student's t on 4 degrees of freedom, "
    "which discounts far rows.",
    "poisson": "The family for counts whose variance equals their mean.",
    "negative_binomial": "The family for counts that vary more than Poisson counts do.",
    "binomial": "The family for yes/no outcomes, or for successes out of so many trials.",
    "gamma": "The family for positive amounts whose standard deviation grows with their mean.",
    "link": "The function of the mean that a formula is linear in. By default it is log for counts "
    "and gamma, and logit for binomial.",
    "offset": "A term of a formula whose coefficient is 1, such as offset(log(exposure)).",
    "trials": "How many trials a binomial y counts the successes of. Predictions are then "
    "probabilities.",
    "theta": "The negative binomial's variance is mean + mean²/theta. At infinity it is Poisson.",
    "shape": "The gamma family's variance is mean²/shape.",
    "scale": "The width of Student's t errors. Unlike sigma, it is hardly moved by outliers.",
    "pseudo_r2": "Any of r2_deviance, r2_mcfadden, r2_cox_snell, r2_nagelkerke and r2_tjur. They "
    "differ widely for one fit, so say which you report.",
    "quantile_residuals": "Each row's place in its fitted distribution, on a normal scale. They "
    "are normal in any family if the model is right.",
    "likelihood_ratio": "Twice the log-likelihood that a model gains over one nested in it. By "
    "chance alone it is about χ², with a degree of freedom for each added parameter.",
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
    "d2": "r2_deviance",
    "χ²": "chi2",
    "chi_squared": "chi2",
    "reduced_chi2": "chi2_reduced",
    **{name: f"r2_{name}" for name in ("mcfadden", "cox_snell", "nagelkerke", "tjur")},
}
