"""The feature sets of Ali (2019) and Androutsos (2016), and the bundled models that use Ali's."""
