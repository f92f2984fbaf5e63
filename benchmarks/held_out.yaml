# Models outside the suite, as a user would write them. Their data is made up in held_out.py.
probit: |
  alpha ~ Normal(0, 5)
  beta[K] ~ Normal(0, 2)
  y ~ Bernoulli(Phi(alpha + X @ beta))

student_t: |
  alpha ~ Normal(0, 20)
  beta[K] ~ Normal(0, 10)
  sigma ~ HalfNormal(5)
  nu ~ Gamma(2, 0.1)
  y ~ StudentT(nu, alpha + X @ beta, sigma)

dose_response: |
  baseline ~ Normal(0, 20)
  effect ~ Normal(0, 100)
  ed50 ~ LogNormal(3, 1.5)
  hill ~ LogNormal(0, 0.5)
  sigma ~ HalfNormal(10)
  y ~ Normal(baseline + effect * dose ** hill / (ed50 ** hill + dose ** hill), sigma)

crossed: |
  mu ~ Normal(0, 10)
  beta ~ Normal(0, 1)
  sigma_a ~ HalfNormal(1)
  sigma_b ~ HalfNormal(1)
  sigma ~ HalfNormal(1)
  a[subject] ~ Normal(0, sigma_a)
  b[item] ~ Normal(0, sigma_b)
  y ~ Normal(mu + a[subject] + b[item] + beta * condition, sigma)

gaussian_process: |
  rho ~ InverseGamma(5, 5)
  alpha ~ HalfNormal(2)
  sigma ~ HalfNormal(1)
  covariance = alpha ** 2 * exp(-0.5 * ((x[:, None] - x) / rho) ** 2) + sigma ** 2 * eye(N)
  y ~ MvNormal(zeros(N), covariance)

volatility: |
  mu ~ Normal(0, 5)
  phi ~ Uniform(-1, 1)
  sigma ~ HalfNormal(1)
  shock[T] ~ Normal(0, 1)
  h = mu + recur(phi, sigma * shock[1:], sigma * shock[0] / sqrt(1 - phi ** 2))
  y ~ Normal(0, exp(h / 2))

thousand_groups: |
  mu ~ Normal(0, 5)
  tau ~ HalfNormal(1)
  beta[K] ~ Normal(0, 1)
  a[group] ~ Normal(mu, tau)
  y ~ Poisson(exp(a[group] + X @ beta))

million_rows: |
  alpha ~ Normal(0, 5)
  beta[K] ~ Normal(0, 2)
  y ~ Bernoulli(logit_p=alpha + X @ beta)
