-- A crawl's rows last until its archive has gathered it. Procrastinate's own tables lie beside these.

CREATE TABLE format (number int NOT NULL);

CREATE TABLE jobs (
    id serial PRIMARY KEY,
    owner text NOT NULL,          -- stands for an archive and its seeds
    folder text UNIQUE NOT NULL,  -- in the store; the archive knows its job by this
    version text NOT NULL,
    revision int NOT NULL DEFAULT 1,
    terms bytea NOT NULL,
    state text NOT NULL DEFAULT 'preparing',  -- then running, stopped or finished
    stopped_by text,
    problem text,
    met_private_worker boolean NOT NULL DEFAULT false,  -- one that allows private addresses
    waiting bigint NOT NULL DEFAULT 0,
    -- What counts towards the limits of one command:
    downloads bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0,
    started_at timestamptz NOT NULL DEFAULT now(),
    -- A sweep judges again what was refused.
    sweep_due boolean NOT NULL DEFAULT false,
    swept_until bytea
);

-- Keys start with the job and then the host, so that a batch meets few pages of the index.
CREATE TABLE urls (
    key bytea PRIMARY KEY,
    job int NOT NULL,
    host text COLLATE "C" NOT NULL,
    lane int NOT NULL,
    state text COLLATE "C" NOT NULL,
    rank int NOT NULL,
    depth bigint NOT NULL,
    age bigserial,
    role text,
    version int NOT NULL,
    entry text NOT NULL
);
CREATE INDEX urls_by_queue ON urls (job, host, lane, rank, depth, age) WHERE state = 'queued';
CREATE INDEX urls_by_role ON urls (job, role) WHERE role IS NOT NULL;
CREATE INDEX urls_postponed ON urls (job) WHERE state = 'postponed';

CREATE TABLE copies (key bytea NOT NULL, id bigserial, copy text NOT NULL, PRIMARY KEY (key, id));
CREATE TABLE samples (key bytea PRIMARY KEY, urls text NOT NULL);
CREATE TABLE labels (key bytea, name text, value text NOT NULL, PRIMARY KEY (key, name));
CREATE TABLE robots (key bytea PRIMARY KEY, file text NOT NULL);
CREATE TABLE cookies (key bytea PRIMARY KEY, id bigserial, cookie text NOT NULL);
CREATE TABLE notes (key bytea PRIMARY KEY, notes text NOT NULL);
CREATE TABLE shapes (key bytea PRIMARY KEY, pattern text NOT NULL, counts int[] NOT NULL);
CREATE TABLE marks (key bytea NOT NULL, id bigserial, marks bytea NOT NULL, PRIMARY KEY (key, id));
CREATE TABLE idle_parameters (key bytea PRIMARY KEY, parameter text NOT NULL);
CREATE TABLE scope_moves (job int, id bigserial, move text NOT NULL, PRIMARY KEY (job, id));
-- With task 0, what is spent. With another, what that task has drawn so far.
CREATE TABLE budgets (key bytea, task bigint, used bigint NOT NULL, PRIMARY KEY (key, task));
CREATE INDEX budgets_drawn ON budgets (task) WHERE task != 0;
CREATE TABLE reports (job int, id bigserial, report bytea NOT NULL, PRIMARY KEY (job, id));

-- A queue that has work has one turn, which is a task of Procrastinate's. A turn that is given up
-- gets a new task, so a task's number tells a worker whether the turn is still its own.
CREATE TABLE turns (
    task bigint PRIMARY KEY,
    job int NOT NULL,
    host text COLLATE "C" NOT NULL,  -- empty for a sweep
    lane int NOT NULL,
    errors int NOT NULL,                -- of the turns before it, in a row
    granted bigint NOT NULL DEFAULT 0,  -- of the job's max_urls
    UNIQUE (job, host, lane)
);
CREATE INDEX tasks_by_lock ON procrastinate_jobs (lock);
-- Their turns are for workers that allow private addresses.
CREATE TABLE private_hosts (job int, host text COLLATE "C", PRIMARY KEY (job, host));

-- One for each host, whatever the job. `holders` names a task once for each request under way.
CREATE TABLE gates (
    host text COLLATE "C" PRIMARY KEY,
    last_start timestamptz NOT NULL DEFAULT 'epoch',
    paused_until timestamptz NOT NULL DEFAULT 'epoch',
    holders bigint[] NOT NULL DEFAULT '{}'
) WITH (fillfactor = 50);

CREATE TABLE workers (
    id bigint PRIMARY KEY REFERENCES procrastinate_workers ON DELETE CASCADE,
    version text NOT NULL,
    name text NOT NULL,
    allows_private boolean NOT NULL,
    doings text NOT NULL  -- by job
);
CREATE VIEW live_workers AS
    SELECT workers.*, extract(epoch FROM now() - last_heartbeat)::float AS silence
    FROM workers JOIN procrastinate_workers USING (id)
    WHERE last_heartbeat > now() - interval '30 s';

-- Gives 0 if a request may start, or else how long to wait. Null if the task was given up.
CREATE FUNCTION pass_gate(_host text, _task bigint, _width int, _gap float)
RETURNS float LANGUAGE plpgsql AS $$
DECLARE
    gate gates;
    seconds float;
BEGIN
    IF NOT EXISTS (SELECT FROM turns WHERE task = _task) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO gate FROM gates WHERE host = _host FOR UPDATE;
    IF NOT FOUND THEN
        INSERT INTO gates (host) VALUES (_host) ON CONFLICT DO NOTHING;
        SELECT * INTO gate FROM gates WHERE host = _host FOR UPDATE;
    END IF;
    seconds := extract(epoch FROM
        greatest(gate.last_start + _gap * interval '1 s', gate.paused_until) - clock_timestamp());
    IF seconds > 0 THEN
        RETURN seconds;
    END IF;
    IF cardinality(gate.holders) >= _width THEN
        gate.holders := ARRAY(SELECT task FROM unnest(gate.holders) AS task JOIN turns USING (task));
        IF cardinality(gate.holders) >= _width THEN
            RETURN 0.05;
        END IF;
    END IF;
    UPDATE gates SET last_start = clock_timestamp(), holders = gate.holders || _task
    WHERE host = _host;
    RETURN 0;
END $$;

-- Takes one URL of a host's budget. Gives how many were gone before, and how many of those other
-- tasks may yet give back.
CREATE FUNCTION draw_budget(_key bytea, _task bigint, _limit bigint, OUT gone bigint, OUT lent bigint)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(_key::text, 0));
    SELECT coalesce(sum(used), 0), coalesce(sum(used) FILTER (WHERE task NOT IN (0, _task)), 0)
    INTO gone, lent FROM budgets WHERE key = _key;
    IF gone < _limit AND EXISTS (SELECT FROM turns WHERE task = _task) THEN
        INSERT INTO budgets VALUES (_key, _task, 1)
        ON CONFLICT (key, task) DO UPDATE SET used = budgets.used + 1;
    END IF;
END $$;

-- Gives a turn to each of these queues that has none. The job's row must be locked.
CREATE FUNCTION call_for(_job int, _hosts text[], _lanes int[], _wait float, _errors int)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO turns (task, job, host, lane, errors)
    SELECT (procrastinate_defer_jobs_v1(ARRAY[ROW(
            concat_ws(
                ' ', _job,
                (SELECT 'private' FROM private_hosts WHERE job = _job AND host = wanted.host),
                CASE WHEN lane > 0 THEN 'browser' END
            ),
            'batch', 0, concat_ws(' ', _job, host, lane), NULL, '{}',
            CASE WHEN _wait > 0 THEN clock_timestamp() + _wait * interval '1 s' END
        )::procrastinate_job_to_defer_v1]))[1], _job, host, lane, _errors
    FROM unnest(_hosts, _lanes) AS wanted (host, lane)
    WHERE NOT EXISTS (
        SELECT FROM turns WHERE job = _job AND host = wanted.host AND lane = wanted.lane
    );
END $$;

-- Once no queue has work: what was postponed, then a sweep, and then the job is finished.
-- The job's row must be locked.
CREATE FUNCTION move_on(_job int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    hosts text[];
    lanes int[];
BEGIN
    IF EXISTS (SELECT FROM turns WHERE job = _job)
        OR NOT EXISTS (SELECT FROM jobs WHERE id = _job AND state = 'running') THEN
        RETURN;
    END IF;
    WITH queued AS (
        UPDATE urls SET state = 'queued', version = version + 1
        WHERE job = _job AND state = 'postponed' RETURNING host, lane
    )
    SELECT array_agg(host), array_agg(lane) INTO hosts, lanes
    FROM (SELECT DISTINCT * FROM queued) AS queues;
    IF hosts IS NULL THEN
        UPDATE jobs SET sweep_due = false, swept_until = ''
        WHERE id = _job AND sweep_due AND swept_until IS NULL;
        IF NOT EXISTS (SELECT FROM jobs WHERE id = _job AND swept_until IS NOT NULL) THEN
            UPDATE jobs SET state = 'finished' WHERE id = _job;
            RETURN;
        END IF;
        hosts := '{""}';
        lanes := '{0}';
    END IF;
    PERFORM call_for(_job, hosts, lanes, 0, 0);
END $$;

-- Ends a task, done or not, and calls for the next if its queue has work. `_hosts` and `_lanes` are
-- the other queues that it has given work. Whoever locks several rows takes task, turn, then job.
CREATE FUNCTION end_turn(_task bigint, _wait float, _errors int, _hosts text[], _lanes int[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    turn turns;
BEGIN
    PERFORM FROM procrastinate_jobs WHERE id = _task FOR UPDATE;
    IF FOUND THEN
        PERFORM procrastinate_finish_job_v1(_task, 'succeeded', true);
    END IF;
    DELETE FROM turns WHERE task = _task RETURNING * INTO turn;
    PERFORM FROM jobs WHERE id = turn.job FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    DELETE FROM budgets WHERE task = _task AND task != 0;
    IF EXISTS (
        SELECT FROM urls
        WHERE job = turn.job AND host = turn.host AND lane = turn.lane AND state = 'queued'
    ) OR EXISTS (
        SELECT FROM jobs WHERE id = turn.job AND turn.host = '' AND swept_until IS NOT NULL
    ) THEN
        PERFORM call_for(
            turn.job, ARRAY[turn.host], ARRAY[turn.lane], _wait, coalesce(_errors, turn.errors)
        );
    END IF;
    PERFORM call_for(turn.job, _hosts, _lanes, 0, 0);
    PERFORM move_on(turn.job);
END $$;

CREATE FUNCTION drop_job(_job int) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    name text;
BEGIN
    DELETE FROM procrastinate_jobs WHERE id IN (SELECT task FROM turns WHERE job = _job);
    DELETE FROM turns WHERE job = _job;
    DELETE FROM jobs WHERE id = _job;
    -- A turn that was ending meanwhile has called for more.
    DELETE FROM procrastinate_jobs WHERE id IN (SELECT task FROM turns WHERE job = _job);
    FOREACH name IN ARRAY '{turns,private_hosts,scope_moves,reports}'::text[] LOOP
        EXECUTE format('DELETE FROM %I WHERE job = $1', name) USING _job;
    END LOOP;
    FOREACH name IN ARRAY
        '{urls,copies,samples,labels,robots,cookies,notes,shapes,marks,idle_parameters,budgets}'
        ::text[]
    LOOP
        EXECUTE format('DELETE FROM %I WHERE key >= $1 AND key < $2', name)
        USING int4send(_job), int4send(_job + 1);
    END LOOP;
    DELETE FROM gates WHERE greatest(last_start, paused_until) < now() - interval '1 day';
END $$;
