//! Connected Component and Watershed Cut segmenters, learnt on the Rand error.
