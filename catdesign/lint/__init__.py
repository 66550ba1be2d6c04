"""Reading and checking design documents, whoever wrote them."""
