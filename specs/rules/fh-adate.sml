(* The rule that ADATE evolved from fh: Listing 1 of the paper. The listing sets B's threshold
   only, so a surviving A keeps its old one. *)

datatype verdict = join of real * real | keep of real

fun f (W : real, SizeA : real, ThresholdA : real, SizeB : real, ThresholdB : real,
       ASurvives : bool, Constant : real) : verdict =
  if W < ThresholdA andalso W < ThresholdB
  then join (if ASurvives then ThresholdA
             else W + Constant / (if Constant < ThresholdA then SizeB else SizeA), Constant)
  else if W > ThresholdA andalso W > ThresholdB then keep SizeB
  else keep Constant
