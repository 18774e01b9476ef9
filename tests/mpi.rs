//! Runs over MPI, on this machine's loopback interface:
//! `cargo test --release --features mpi --test mpi -- --ignored`

#![cfg(unix)]

mod common;
mod evolve_common;

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_to_be_one_of_many() {
    let dir = common::Scratch::new();
    let mut command = dir.command("evolve sort --evaluations 1");
    let refused = command.env("OMPI_COMM_WORLD_SIZE", "8").assert().code(2);
    let message = evolve_common::stderr(refused.get_output());
    common::assert_mentions(message, &["8 MPI ranks", "--features mpi"]);
    assert!(!dir.root().join("runs").exists());
    command.env("OMPI_COMM_WORLD_SIZE", "1").assert().success();
}

#[cfg(feature = "mpi")]
mod ranks {
    use evoseg::run::Stop;

    use crate::common::{Scratch, assert_mentions};
    use crate::evolve_common::{
        ENDLESS, Running, assert_same_result, open, save_scene, signal, small_fh, stderr,
    };

    const MPIRUN: &str = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
        --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo";

    /// Each rank leaves its process id in `pid-RANK`, and runs in `home-RANK` if that exists.
    fn mpirun(dir: &Scratch, ranks: u32, arguments: &str) -> Running {
        let rank =
            "R=$OMPI_COMM_WORLD_RANK; echo $$ > pid-$R; [ -d home-$R ] && cd home-$R; exec \"$@\"";
        Running::shell(
            dir,
            &format!("exec {MPIRUN} -n {ranks} sh -c '{rank}' sh \"$0\" {arguments}"),
        )
    }

    fn succeed(dir: &Scratch, ranks: u32, arguments: &str) -> String {
        let done = mpirun(dir, ranks, arguments).finish();
        assert!(done.status.success(), "{}", stderr(&done));
        String::from_utf8(done.stdout).unwrap()
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn any_number_of_ranks_gives_the_local_result() {
        for (spec, evaluations) in [("fh.toml", 2000), ("sort", 50_000)] {
            let (dir, evolve) = (small_fh(), format!("evolve {spec} --evaluations {evaluations}"));
            dir.run(&format!("{evolve} --out local"));
            for (ranks, threads) in [(1, 1), (2, 1), (4, 2)] {
                let printed =
                    succeed(&dir, ranks, &format!("{evolve} --threads {threads} --out {ranks}"));
                assert_eq!(printed.matches("The run is in").count(), 1);
                assert_same_result(&dir, ["local", &ranks.to_string()]);
            }
        }
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn a_run_survives_a_killed_rank_and_a_change_of_ranks() {
        for spec in ["fh.toml", "sort"] {
            let dir = small_fh();
            let mut running =
                mpirun(&dir, 3, &format!("evolve {spec} {ENDLESS} --threads 1 --out run"));
            running.wait_past(&dir, "run", 3);
            signal("KILL", &dir.text("pid-1"));
            assert!(!running.finish().status.success());

            let rounds = open(&dir, "run").search.rounds;
            let mut running = mpirun(&dir, 2, "resume run --threads 1 --checkpoint-every 0s");
            running.wait_past(&dir, "run", rounds + 1);
            assert_mentions(stderr(&running.signal("USR1")), &["evoseg resume run"]);
            assert_eq!(open(&dir, "run").summary.stop, Some(Stop::Interrupted));

            succeed(&dir, 4, "resume run --threads 1 --time 200ms");
            let evaluations = open(&dir, "run").search.evaluations + 2000;
            dir.run(&format!("resume run --evaluations {evaluations}"));
            dir.run(&format!("evolve {spec} --evaluations {evaluations} --out whole"));
            assert_same_result(&dir, ["run", "whole"]);
        }
    }

    #[test]
    #[ignore = "needs mpirun"]
    fn bad_input_on_any_rank_is_reported_once() {
        let (dir, other) = (small_fh(), small_fh());
        save_scene(&other, 2, 99);
        std::os::unix::fs::symlink(other.root(), dir.path("home-1")).unwrap();
        for (spec, cause) in [("srot", "srot: no such file"), ("fh.toml", "on MPI rank 1")] {
            let failed =
                mpirun(&dir, 3, &format!("evolve {spec} --evaluations 1 --threads 1")).finish();
            assert_eq!(failed.status.code(), Some(2));
            assert_eq!(stderr(&failed).matches(cause).count(), 1, "{}", stderr(&failed));
            assert!(!dir.root().join("runs").exists());
        }
    }
}
