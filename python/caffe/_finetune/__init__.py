"""`caffe finetune`. `dataset` lists the images, `base` opens the pretrained net, `recipe` writes the nets and the
solver, `training` runs them, and `report` draws the result."""
