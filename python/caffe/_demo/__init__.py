"""`caffe demo`: `fashion_mnist` finds or downloads the data, and `command` trains on it."""
