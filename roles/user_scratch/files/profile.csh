# Managed by Motley. Changes made here are lost.
if (! $?SCRATCH) then
  setenv SCRATCH "`/usr/local/bin/motley-scratch`"
  if ("$SCRATCH" == "") unsetenv SCRATCH
endif
