"""Runs a test's function in new processes, which start in milliseconds with PyTorch imported."""

import multiprocessing
import os
import socket

import torch
from torch.multiprocessing import start_processes

LOOPBACK = "127.0.0.1"

multiprocessing.set_forkserver_preload(
    ["pytest", "sylvite.distributed", "torch.distributed.checkpoint"]
)


def _as_rank(rank, ranks, port, folder, function, arguments):
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(ranks),
        MASTER_ADDR=LOOPBACK,
        MASTER_PORT=str(port),
        TORCHELASTIC_USE_AGENT_STORE="True",
        GLOO_SOCKET_IFNAME="lo",
    )
    os.chdir(folder)
    torch.set_num_threads(1)
    torch.manual_seed(0)
    function(*arguments)
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


def on_ranks(ranks, folder, function, *arguments):
    """Calls `function` in `folder` on each rank, with the environment that torchrun gives."""
    listener = socket.create_server((LOOPBACK, 0))  # The store would listen on every interface.
    port = listener.getsockname()[1]
    store = torch.distributed.TCPStore(
        LOOPBACK, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    given = ranks, store.port, folder, function, arguments
    start_processes(_as_rank, given, ranks, start_method="forkserver")
