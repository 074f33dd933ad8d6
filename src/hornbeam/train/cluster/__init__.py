"""Training on a table that is spread over a Dask cluster, by the same course as in memory."""

from hornbeam.train.cluster.fitting import check_cluster_settings, train_on_cluster

__all__ = ["check_cluster_settings", "train_on_cluster"]
