"""Prompts that no work on a Python web framework bears on. Model-written, and labelled so before any tuning.

Tune on those at even places only. The others are held out.
"""

SMALL_TALK = [
    "hi",
    "thanks, that's great",
    "run the tests again",
    "yes, go on",
    "ok do it",
    "commit this and push",
    "Can you fix the bug?",
    "it still fails",
    "What did you change?",
    "Please summarize what was done",
    "looks good to me, open a pull request",
    "undo that last change",
    "Good morning! How are you today?",
    "why did you do it that way?",
    "add a test for that",
    "try again, the error is still there",
    "Make sure all existing tests pass before you finish.",
    "Could you explain the root cause of the issue once more?",
    "no, the other file",
    "clean up the temporary files and show me the diff",
    "What time is it in Tokyo?",
    "tell me a joke about databases",
    "hold on, I need to check something with my team first",
    "Sorry, wrong window",
    "merci, continue",
    "perfect, ship it",
    "That didn't work. Have another look at the problem and fix it properly.",
    "rebase on main and resolve the conflicts",
    "Which model are you?",
    "write a short commit message",
    "keep going until everything is green",
    "is there anything left to do?",
]

OTHER_PROJECTS = [
    "useEffect cleanup runs twice in strict mode and closes our websocket\n\nSince upgrading to React 18 "
    "the chat panel disconnects right after mounting. Expected: one open connection. Actual: it is closed "
    "at once.",
    "Borrow checker error when iterating over a HashMap and inserting\n\nerror[E0502]: cannot borrow "
    "`self.cache` as mutable because it is also borrowed as immutable\n --> src/cache.rs:41:13",
    "DataFrame.groupby().apply() drops the index name when the result is empty\n\nimport pandas as pd\ndf "
    "= pd.DataFrame({'a': [], 'b': []})\ndf.groupby('a').apply(lambda g: g).index.name\nThis returns None, "
    "but 'a' in version 1.4. I would expect the name to be kept.",
    "Colorbar ticks overlap with a logarithmic norm\n\nDescription\nWhen calling fig.colorbar(im) with "
    "LogNorm and constrained_layout=True, the minor tick labels are drawn over each other. It worked in "
    "matplotlib 3.5. The output should show only the major labels.",
    "simplify() gives a wrong result for a nested Piecewise\n\n>>> from sympy import *\n>>> x = "
    "Symbol('x')\n>>> simplify(Piecewise((1, x > 0), (Piecewise((2, x < -1), (3, True)), True)))\nThe "
    "second branch is lost, so evaluating at x = -2 gives 3 instead of 2.",
    "GridSearchCV crashes when refit is a callable\n\nTraceback (most recent call last):\n  File "
    '"sklearn/model_selection/_search.py", line 812, in fit\nTypeError: list indices must be integers, '
    "not NoneType\nThe estimator should be refitted with the best parameters, or a clear error should be "
    "raised.",
    "Pods stay in CrashLoopBackOff after the Helm upgrade. The liveness probe fails with connection "
    "refused on port 8080, although the container logs say that the server started.",
    "terraform plan wants to replace the S3 bucket on every run, because the lifecycle rules come back in "
    "another order. Can you make the plan stable?",
    "Goroutine leak in the gRPC stream handler\n\nWhen a client disconnects without closing the stream, "
    "the sender blocks for ever on an unbuffered channel. pprof shows 40,000 goroutines after a day.",
    "The Android app crashes on rotation with IllegalStateException: Fragment not attached to a context. "
    "It happens only while the photo upload is in progress.",
    "Parametrized fixtures are torn down in the wrong order\n\nDescription\nWith a module-scoped fixture "
    "that depends on a session-scoped one, pytest runs the finalizer of the outer fixture first. The tests "
    "pass, but teardown raises an error. This is a regression from 6.2.",
    "autodoc does not show inherited attributes\n\nDescribe the bug\nWith :inherited-members: set, Sphinx "
    "documents the methods of the base class but not its annotated attributes. Expected behavior: both "
    "appear in the generated HTML.",
    "Segfault in the PNG decoder for interlaced images that are one pixel wide. AddressSanitizer reports a "
    "heap-buffer-overflow in unfilter_row at decode.c:212.",
    "The player falls through moving platforms in Unity when the frame rate drops under 30. The rigidbody "
    "uses discrete collision detection. Please fix it without changing the jump height.",
    "Training loss becomes NaN after about 2,000 steps with mixed precision. The model is a small "
    "transformer, the optimizer is AdamW, and gradient clipping is already on.",
    "Kafka consumer rebalances every five minutes and processes the same batch twice. max.poll.interval.ms "
    "is at its default, and each batch takes about six minutes.",
    "Proxy credentials are dropped after a redirect\n\nWhen requests.get() follows a 302 to another host "
    "through an authenticated proxy, the second request has no Proxy-Authorization header and fails with "
    "407. Expected result: 200.",
    "False positive unused-import for names used only in type comments\n\npylint reports W0611 for `from "
    "typing import List` although the name is used in `# type: List[int]`. Expected behavior: no warning.",
    "Our webpack build takes nine minutes since we added source maps. Find out which loader is slow and "
    "make the development build incremental.",
    "The SwiftUI list jumps to the top whenever a row is deleted with a swipe. It only happens on iOS 17, "
    "and only when the list is inside a NavigationStack.",
    "Dataset.merge loses attributes of coordinates\n\nWhat happened: after xr.merge([a, b]) the units of "
    "the time coordinate are gone. What you expected to happen: combine_attrs='override' should keep the "
    "attributes of the first object.",
    "Reading a FITS table with a variable-length column raises ValueError\n\nDescription\nTable.read() in "
    "astropy fails with 'cannot reshape array of size 0' if one of the rows is empty. Steps to reproduce: "
    "write a table with an empty row, then read it back.",
    "The ESP32 reboots with a watchdog timeout when the I2C sensor is unplugged. The read should time out "
    "and the firmware should carry on with the last value.",
    "ffmpeg leaves the audio half a second behind the video after we concatenate the clips. Write a script "
    "that keeps them in sync.",
    "Spring Boot fails to start with a circular dependency between OrderService and InvoiceService after "
    "the upgrade to 2.6. BeanCurrentlyInCreationException is thrown.",
    "Sidekiq jobs are retried for ever when the mailer raises Net::ReadTimeout. Limit the retries to five "
    "and send the dead ones to Slack.",
    "Plan a three-day trip to Lisbon for two people who like food and walking.",
    "Write a cover letter for a junior accountant who has two years of experience in payroll.",
    "The GitHub Actions cache is never hit on pull requests from forks, so each job downloads all the npm "
    "packages again. What is wrong with the cache key?",
    "The lexer treats `>>` as one token, so nested generics such as Vec<Vec<u8>> fail to parse in our "
    "compiler. It should split the token when it is closing type arguments.",
    "Option values from environment variables are ignored by subcommands\n\nWith click's "
    "auto_envvar_prefix, a subcommand whose name has a dash never reads its variable. The help text shows "
    "the wrong name too.",
    "The sticky header flickers in Safari while scrolling, and the dropdown menu is hidden behind the hero "
    "image. It looks right in Chrome and Firefox.",
]
