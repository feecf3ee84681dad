"""Search many images or frames, on threads or on a cluster, and keep them in input order.

Items from `inputs` pass through `searching` or `cluster`, then `annotating`, to `journal` and
`formats`. Each stage is a generator, so memory does not grow with the number of images.
"""
