# When did the rate drop? Simulated counts for sixty years, with the change in 1985.
# `nuts` sums over every possible year, and `gibbs` draws one at each step. The report shows the
# probability of each year under the data.
model: change_point
data:
  year: [
    1961, 1962, 1963, 1964, 1965, 1966, 1967, 1968, 1969, 1970, 1971, 1972, 1973, 1974, 1975, 1976,
    1977, 1978, 1979, 1980, 1981, 1982, 1983, 1984, 1985, 1986, 1987, 1988, 1989, 1990, 1991, 1992,
    1993, 1994, 1995, 1996, 1997, 1998, 1999, 2000, 2001, 2002, 2003, 2004, 2005, 2006, 2007, 2008,
    2009, 2010, 2011, 2012, 2013, 2014, 2015, 2016, 2017, 2018, 2019, 2020
  ]
simulate:
  values: {change: 1985, before: 4, after: 1.5}
samplers: [gibbs, nuts]
seed: 1
