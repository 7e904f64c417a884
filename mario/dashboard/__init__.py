"""`mario dashboard`: a page that only reads run folders."""
