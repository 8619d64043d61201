# Managed by Motley. Changes made here are lost.
if [ -z "${SCRATCH-}" ]; then
  SCRATCH=$(/usr/local/bin/motley-scratch) && export SCRATCH || unset SCRATCH
fi
