# Managed by Motley. Changes made here are lost.
# Some systems' /etc/profile resets PATH, as in a `bash -l` job, while Lmod still counts the modules as loaded.
# Lmod has kept their folders, as FOLDER:COUNT;FOLDER:COUNT.
if [ -n "${LOADEDMODULES-}" ]; then
  motley_rest="${__LMOD_REF_COUNT_PATH-};" motley_lost=
  while motley_folder=${motley_rest%%:*} && [ "$motley_folder" != "$motley_rest" ] && [ "$motley_folder" != /usr/bin ]; do
    case ":$PATH:" in *":$motley_folder:"*) ;; *) motley_lost=$motley_lost$motley_folder: ;; esac
    motley_rest=${motley_rest#*;}
  done
  PATH=$motley_lost$PATH
  unset motley_rest motley_lost motley_folder
fi
