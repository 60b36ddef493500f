//! What is removed is what is still ours, by the host's word and not only the receipt's.
