/** These are the keys of our advisory locks. They must differ from each other, and stay the same in every release. */
export const LOCKS = {
  migration: 7_411_001,
  projectNames: 7_411_002,
  runAdmission: 7_411_003,
  qdrantCopy: 7_411_004,
  sessions: 7_411_005,
  purges: 7_411_011,
};
