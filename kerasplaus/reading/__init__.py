"""Files, downloads and corpora in; examples, vectors and supplied maps out."""
