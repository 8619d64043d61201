#!/bin/bash -l
# Two nodes train one model, each on its own half of the data. With --gres=gpu:N, each GPU takes a share.
#SBATCH --time=20 --nodes=2 --ntasks-per-node=1 --cpus-per-task=2
set -e
module load pytorch
# Other nodes must see this folder.
program=$(mktemp -p "$PWD" example.XXXXXX)
trap 'rm -f "$program"' EXIT

cat >"$program" <<'SOURCE'
import os

import torch
import torch.distributed as dist

has_gpu = torch.cuda.is_available()
device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if has_gpu else torch.device("cpu")
dist.init_process_group("nccl" if has_gpu else "gloo", device_id=device if has_gpu else None)
rank, size = dist.get_rank(), dist.get_world_size()

# Each rank's own data has another slope. Only together do they give the mean, 3.
x = torch.linspace(-1, 1, 100, device=device)[:, None]
y = (3 + rank - (size - 1) / 2) * x
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1).to(device))
optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
for _ in range(50):
    optimizer.zero_grad()
    torch.nn.functional.mse_loss(model(x), y).backward()
    optimizer.step()

if rank == 0:
    print(f"slope {model.module.weight.item():.2f} from {size} processes on the {'GPU' if has_gpu else 'CPU'}")
dist.destroy_process_group()
SOURCE

# This script runs on the job's first node. The port differs between jobs that share that node.
srun torchrun --nnodes="$SLURM_JOB_NUM_NODES" --nproc-per-node="${SLURM_GPUS_ON_NODE:-1}" \
  --rdzv-backend=c10d --rdzv-id="$SLURM_JOB_ID" --rdzv-endpoint="$SLURMD_NODENAME:$((20000 + SLURM_JOB_ID % 10000))" \
  "$program"
