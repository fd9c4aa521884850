"""Who speaks when: segmentation, embedding, clustering, speakers for words, and stored voices."""
