# Managed by Motley. Changes made here are lost.
# Lmod's commands for bash in an image. Lmod runs on the node, and its PATH lacks the links to the node's commands.
module() { eval "$(/.motley/run "$LMOD_CMD" bash "$@")" && PATH=$PATH:$(echo /.motley/node-*); }
ml() { eval "$(/.motley/run "$LMOD_DIR/ml_cmd" "$@")" && PATH=$PATH:$(echo /.motley/node-*); }
