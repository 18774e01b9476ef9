exception Hole

fun f (MassA : real, MassB : real, Distance : real) : real = raise Hole
